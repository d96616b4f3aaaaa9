"""The work of the three scripts in shared/, for plans and records that are made by hand."""
