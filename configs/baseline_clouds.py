_base_ = ["sample_clouds.py"]

adapt = dict(scenario="baseline")
