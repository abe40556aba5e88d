# For choosing settings: scores the 30 tuning images, which no fold scores.
_BASE_: fold1.yaml
ADAPT:
  SOURCE:
    TEST: {MATCH: ["FudanPed000[07]?", "PennPed000[09]?"]}
    SPARE: {MATCH: ["FudanPed000[12]?", "PennPed000[123]?"]}
