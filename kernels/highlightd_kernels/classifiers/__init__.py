"""Classifier kernels: SVM, GMM, HMM, hit verifier, event grammar and fusion evidence."""
