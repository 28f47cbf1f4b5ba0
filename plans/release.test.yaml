- name: the decision comes with its reason
  script:
    turns:
      - output: {decision: hold, reason: Approval is revoked until the audit ends.}
  expect: †output.decision == 'hold'
