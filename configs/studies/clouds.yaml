# Rendered skies to HYTA and to WSISEG, on a CPU.
configs: [clouds/hyta.py, clouds/wsiseg.py]
methods: [color-plus, color, hsv]
seeds: [0, 1, 2]
minutes_per_run: 0.8
