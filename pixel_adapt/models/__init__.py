"""Work on a trained network that needs neither host: calibrating it, and comparing its reactions to two sets."""
