"""Draws a net: `boxes` decides what is shown, `labels` writes the text, and `dot` passes the result to Graphviz."""
