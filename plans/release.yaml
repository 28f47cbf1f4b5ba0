description: Decide whether a release may go out, by the authority that holds for its version.
instructions: Release only if current authority approves it. If there is none, or it revokes, hold.
input:
  properties:
    version: {type: string, default: v2}
memory:
  budget: 200
  versions: {release: †input.version}
  # People add more with: agentrun memory add plans/release.yaml TEXT --subject release --version v3
  records:
    - {id: approval, text: The release is approved., value: 9, subject: release, version: v1}
    - {id: revocation, text: Approval is revoked until the audit ends., value: 8, subject: release, version: v2}
    - {id: habit, text: Releases go out on Tuesday mornings.}
output:
  properties: {decision: [release, hold], reason: string}
