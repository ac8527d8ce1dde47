name: perfgap
description: Compares a pull request with its base, and says in one comment whether it is slower or bigger, and why

inputs:
  command:
    description: What to measure, in the folder of each revision
    required: true
  build:
    description: Builds each revision
  fail-if-worse:
    description: Fails the step unless a loss above this is ruled out, such as 3%
  options:
    description: Further options of `perfgap compare`
  base:
    description: The commit to compare with
    default: ${{ github.event.pull_request.base.sha }}
  comment:
    description: Whether to write the comment
    default: "true"
  token:
    description: For the comment
    default: ${{ github.token }}

outputs:
  results:
    description: A folder with report.md, report.html, bencher.json, github-benchmark.json and the runs
    value: ${{ steps.compare.outputs.results }}

runs:
  using: composite
  steps:
    - name: Build perfgap, unless it is installed
      shell: bash
      run: |
        command -v perfgap >/dev/null && exit
        "$GITHUB_ACTION_PATH/scripts/build" -DPERFGAP_TESTS=OFF
        echo "$GITHUB_ACTION_PATH/build/bin" >>"$GITHUB_PATH"
    - id: compare
      name: Compare
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        BUILD: ${{ inputs.build }}
        FAIL_IF_WORSE: ${{ inputs.fail-if-worse }}
        OPTIONS: ${{ inputs.options }}
        BASE: ${{ inputs.base }}
        PULL_REQUEST: ${{ inputs.comment == 'true' && github.event.pull_request.number || '' }}
        GH_TOKEN: ${{ inputs.token }}
      run: '"$GITHUB_ACTION_PATH/scripts/pull-request"'
