"""Tables 1 and 2 of Perrot & Habrard (2015), run again with certified optima. See README.md."""
