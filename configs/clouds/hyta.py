# From rendered skies to HYTA. The split is by blocks of neighbouring numbers; only the oracle reads training labels.
_base_ = ["../base_skies.py"]

_train = ["B[1-7]", "C[1-4]", "U[3-6]"]
_test = ["B[89]", "B1?", "C[5-9]", "U[12789]"]

adapt = dict(
    data_root="datasets/HYTA",
    source=dict(train=dict(type="SyntheticSkyDataset", count=500, size=224)),
    target=dict(
        images="images",
        match=_train,
        train=dict(type="HYTADataset", match=_train),
        test=dict(type="HYTADataset", match=_test),
    ),
)
