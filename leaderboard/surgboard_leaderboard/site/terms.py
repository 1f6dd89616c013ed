"""The words that the site uses, each explained once."""

TERMS = {
    "Keyframe": "A frame that has a label, and so is scored.",
    "Fold": "One split of a dataset into surgeries to train on and surgeries to test on. A score "
    "is the mean over the folds, and ± is their standard deviation.",
    "Seed": "One training with its own randomness. Seeds are averaged. The best is never picked.",
    "Interval": "The 95% interval of a score. It covers the choice of test surgeries and, with two "
    "seeds or more, the randomness of training.",
    "Rank": "The place among the methods that were scored here on the same labels, and trained on "
    "the same data.",
    "Floor": "A baseline that sees no pixels. A model that does not beat the floors has learnt "
    "nothing from the video.",
    "Submitted": "Its authors sent their predictions, which were scored here.",
    "Reported": "Quoted from a paper. There are no predictions to check, so it has no rank.",
    "Saw test data": "Test data chose its epoch, or its weights have seen a dataset that may hold "
    "the test surgeries. It has no rank.",
    "Settings tried": "How many settings of the method were scored on the test set. The best "
    "of many tries is partly luck, which no interval covers.",
    "Pre-training": "What the model saw before this training set, as its authors declare.",
    "Lookahead": "How much later video can change a keyframe's scores. An online method uses "
    "none, so it could run during an operation.",
    "MACs": "Multiply-accumulates that the whole pipeline needs for one keyframe, in billions "
    "(G). Params are its parameters, in millions (M).",
}
