_BASE_: base.yaml
ADAPT:
  SOURCE:
    TRAIN: {MATCH: ["FudanPed000[1256]?", "PennPed000[12378]?"]}
    TEST: {MATCH: ["FudanPed000[34]?", "PennPed000[456]?"]}
