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
      # Closing a tensor only frees it early, and the collector is the backstop.
      exclude-functions:
        - (*github.com/tfgopher/tfgopher/tf.Tensor).Close
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)'

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
