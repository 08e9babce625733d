"""Games, policies and their exact evaluation: what every other package builds on."""
