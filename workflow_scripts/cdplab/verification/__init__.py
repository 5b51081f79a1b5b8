"""Enrolling a user's own codes, and verdicts on captures of them.

Verifying: `verifier` aligns an image (`captures`), mends it (`damage`) and reaches one of the
`verdicts`. `batch` does so for files.

Enrolling: `enrolment` reads a `dataset`, does the `training` with `augmentation`, sets the `limits`
against the fakes of a `simulation`, and ends in a `summary`.
"""
