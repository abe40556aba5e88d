# From rendered all-sky views to WSISEG. Neighbouring frames are near twins, so the split is by blocks of 50 numbers.
_base_ = ["../base_skies.py"]

_train = ["*_?[0-4]?"]
_test = ["*_?[5-9]?"]

adapt = dict(
    data_root="datasets/WSISEG",
    # WSISEG leaves faint cloud unlabelled; this optical depth was chosen on the training blocks.
    source=dict(train=dict(type="SyntheticSkyDataset", count=500, size=224, view="all-sky", visible_depth=0.2)),
    target=dict(
        images="images",
        match=_train,
        train=dict(type="WSISEGDataset", match=_train),
        test=dict(type="WSISEGDataset", match=_test),
    ),
)
