"""What a run shows and leaves behind: the display, metrics, curves and videos."""
