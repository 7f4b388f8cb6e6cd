"""From counts to figures, and from figures to advice."""
