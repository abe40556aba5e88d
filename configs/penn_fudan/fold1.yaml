_BASE_: base.yaml
ADAPT:
  SOURCE:
    TRAIN: {MATCH: ["FudanPed000[3456]?", "PennPed000[45678]?"]}
    TEST: {MATCH: ["FudanPed000[12]?", "PennPed000[123]?"]}
