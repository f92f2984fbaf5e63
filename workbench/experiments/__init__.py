"""An experiment, from its config file to its folder of results."""
