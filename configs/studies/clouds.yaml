# Rendered skies to HYTA and to WSISEG, on a CPU.
configs: [clouds/hyta.py, clouds/wsiseg.py]
methods:
  color-plus: {method: color-plus}
  color-plus, plain: {method: color-plus, recipe: plain}
  color, plain: {method: color, recipe: plain}
  hsv, plain: {method: hsv, recipe: plain}
seeds: [0, 1, 2]
minutes_per_run: 3
