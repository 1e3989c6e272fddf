"""From files, folders, pipes and data frames to rows of text."""
