"""What a training run is in both hosts: its scenario, recipe, identity, folder and record."""
