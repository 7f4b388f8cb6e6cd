"""From flat ids to rows: added tokens, pairs, truncation, windows and padding."""
