_BASE_: base.yaml
ADAPT:
  SOURCE:
    TRAIN: {MATCH: ["FudanPed000[1234]?", "PennPed000[123456]?"]}
    TEST: {MATCH: ["FudanPed000[56]?", "PennPed000[78]?"]}
