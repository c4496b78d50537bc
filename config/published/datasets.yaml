# The statistics in Table 1 of the HCL-MTC paper.
rcv1: {total: 804414, train: 22917, valid: 232, test: 781265, labels: 103, depth: 4, words: 136.54, labels_a_text: 3.24}
wos: {total: 46985, train: 30070, valid: 7518, test: 9397, labels: 141, depth: 2, words: 131.19, labels_a_text: 2.0}
