# From rendered days and nights to LenghuSky-8. benchmarks/clouds.py writes frames/ from the LabelMe files in labels/.
shipped_base = "base_skies.py"

_train, _test = ["201[89]*", "2020*"], ["202[12]*"]
_labels = dict(type="LabelMeDataset", folder="labels", ignore=["contamination", "contination", "contimination"])

adapt = dict(
    source=dict(train=dict(type="SyntheticSkyDataset", count=500, size=224, view="all-sky", night=0.5)),
    target=dict(
        images="frames",
        match=_train,
        train=dict(match=_train, **_labels),
        test=dict(match=_test, **_labels),
    ),
)
