"""The interactive page. It draws; it computes nothing itself."""
