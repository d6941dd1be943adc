"""What the operators on irregular points share: fixed nodes, the anchors, on which their layers run."""
