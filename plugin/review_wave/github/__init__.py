"""Everything that is asked of GitHub, through the user's own `gh`."""
