"""Record each link of a build, and link it again with other gaps between its functions."""
