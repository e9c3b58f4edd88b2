"""The six splits. Their names are public, and `datasets` refuses a hyphen or a space in one."""

TRAIN = "train"
VALIDATION = "validation"
LONG_TAIL = "test_long_tail"
CROSS_DOMAIN = "test_cross_domain"
CROSS_WEBSITE = "test_cross_website"
CROSS_ACTION = "test_cross_action"

SPLITS = {
    TRAIN: "Actions to learn from",
    VALIDATION: "Unseen actions of sites in train, for tuning",
    LONG_TAIL: "Sites marked long-tail, held out whole",
    CROSS_DOMAIN: "Whole domains that are not in train",
    CROSS_WEBSITE: "Held-out sites of domains that are in train",
    CROSS_ACTION: "Unseen actions of sites that are in train",
}
WHOLE_SITE_SPLITS = (LONG_TAIL, CROSS_DOMAIN, CROSS_WEBSITE)
TEST_SPLITS = (*WHOLE_SITE_SPLITS, CROSS_ACTION)
TITLES = {
    TRAIN: "Train",
    VALIDATION: "Validation",
    LONG_TAIL: "Long-Tail",
    CROSS_DOMAIN: "Cross-Domain",
    CROSS_WEBSITE: "Cross-Website",
    CROSS_ACTION: "Cross-Action",
}
