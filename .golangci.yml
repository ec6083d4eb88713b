version: "2"

linters:
  default: standard
  enable:
    - revive
  settings:
    revive:
      rules:
        - name: exported
          arguments:
            - disableStutteringCheck
    errcheck:
      # Closing one of these only frees it early, and never fails.
      exclude-functions:
        - (*github.com/tfgopher/tfgopher/tf.Tensor).Close
        - (*github.com/tfgopher/tfgopher/gradients.Tape).Close
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)'
      # Their tags are read by reflection.
      - linters: [unused]
        text: imageKeys|vectorConfig
      # An internal package reaches an embedded holder through an interface.
      - linters: [unused]
        text: (field|type) \w+Holder is unused

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
