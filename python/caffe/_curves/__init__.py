"""Training curves: `log` reads them, `table` writes them as CSV, and `figure` draws them."""
