from review_wave.cli import main

main()
