"""Each workload beside its peers in one run, with the answer checked and the ratio printed."""
