"""The commands for files: `talewright import` and `talewright convert`."""
