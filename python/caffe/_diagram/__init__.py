"""Drawing a net: `boxes` decides what is shown, `labels` words it, and `dot` hands it to Graphviz."""
