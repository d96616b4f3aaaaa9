name: review-wave
description: Review a pull request with Codex, and post the findings as one review.

inputs:
  openai-api-key:
    description: The key that pays for the review.
    required: true
  pull-request:
    description: The pull request's number.
    default: ${{ github.event.pull_request.number }}
  fail-on:
    description: Fail for an open finding of this tier or worse. By default, the project's setting, or high.
    default: ""
  options:
    description: More options of `review-wave review`, separated by spaces.
    default: ""
  github-token:
    description: Reads the pull request and posts the review.
    default: ${{ github.token }}
  codex-version:
    description: The release of Codex to install from npm.
    default: 0.177.4

runs:
  using: composite
  steps:
    # This fails, because a skipped job would count as a passed check.
    - name: Check the inputs
      shell: bash
      env:
        HAS_KEY: ${{ inputs.openai-api-key != '' }}
        NUMBER: ${{ inputs.pull-request }}
      run: |
        if ! [[ $NUMBER =~ ^[0-9]+$ ]]; then
          echo "::error::Not reviewed: give the pull request's number as pull-request."
          exit 2
        elif [ "$HAS_KEY" != true ]; then
          echo "::error::Not reviewed: there is no API key. A fork's pull request gets no secrets, so a maintainer must run this workflow by hand with the number $NUMBER."
          exit 3
        elif [ ! -d .git ]; then
          echo "::error::Not reviewed: run actions/checkout first, with fetch-depth: 0."
          exit 2
        fi

    - name: Install Codex and sign in
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        CODEX_HOME: ${{ runner.temp }}/review-wave-codex
        VERSION: ${{ inputs.codex-version }}
        KEY: ${{ inputs.openai-api-key }}
      run: |
        mkdir -p "$CODEX_HOME"
        env -u KEY npm install --global --ignore-scripts "@openai/codex@$VERSION"
        printenv KEY | codex login --with-api-key

    - name: Restore earlier runs
      id: restore
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: .git/review-wave
        key: review-wave-${{ inputs.pull-request }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: review-wave-${{ inputs.pull-request }}-

    - name: Review and post
      shell: bash
      env:
        CODEX_HOME: ${{ runner.temp }}/review-wave-codex
        GH_TOKEN: ${{ inputs.github-token }}
        NUMBER: ${{ inputs.pull-request }}
        FAIL_ON: ${{ inputs.fail-on }}
        OPTIONS: ${{ inputs.options }}
      run: |
        set -f
        program=$GITHUB_ACTION_PATH/bin/review-wave
        threshold=${FAIL_ON:+--fail-on=$FAIL_ON}
        status=0
        report=$("$program" review --pr "$NUMBER" --yes --format json $threshold $OPTIONS) || status=$?
        # Without a report there is no run of this job, and an earlier one must not be posted.
        [[ $report =~ \"run_id\":\ \"([0-9a-f-]+)\" ]] || exit $((status ? status : 3))
        run=${BASH_REMATCH[1]}
        "$program" show "$run" --format markdown $threshold >>"$GITHUB_STEP_SUMMARY" || true
        "$program" post "$run" $threshold
        "$program" prune --keep 3 >/dev/null
        exit "$status"

    - name: Keep the runs for the next push
      if: always() && steps.restore.outcome == 'success'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: .git/review-wave
        key: review-wave-${{ inputs.pull-request }}-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Sign out
      if: always()
      shell: bash
      run: rm -rf "$RUNNER_TEMP/review-wave-codex"
