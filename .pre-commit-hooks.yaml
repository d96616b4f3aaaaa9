- id: review-wave
  name: review-wave
  description: Have Codex review the commits that are being pushed. Each review is paid for.
  entry: review-wave review --pushed --yes --allow-skipped
  language: python
  stages: [pre-push]
  pass_filenames: false
  # A push that only deletes files is reviewed too.
  always_run: true
  # Without this, findings below the failing tier would never be shown.
  verbose: true
  minimum_pre_commit_version: "3.2.0"
