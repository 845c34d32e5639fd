name: opdeps size check
description: Fails when binaries or the operator selection outgrow the baseline, and says why.

inputs:
  working-directory:
    description: The folder with opdeps.toml.
    default: .
  binaries:
    description: >-
      The binaries to measure, one on each line, or `none` to check only the selection. The default
      is those in the settings or the baseline.
    default: ""
  comment:
    description: Whether to keep the result in a pull-request comment. Needs `pull-requests:write`.
    default: "false"
  name:
    description: >-
      What tells this check's comment from others of the same job, and is shown in it. The default
      is the values of the job's matrix.
    default: ""
  token:
    description: The token for that comment.
    default: ${{ github.token }}

outputs:
  passed:
    description: "`true` or `false`."
    value: ${{ steps.check.outputs.passed }}
  summary:
    description: The path of the result, as Markdown.
    value: ${{ steps.check.outputs.summary }}

# Inputs reach the scripts only through the environment, so that none is ever read as code.
runs:
  using: composite
  steps:
    - name: Install opdeps
      shell: bash
      run: python -P -m pip install --quiet "$GITHUB_ACTION_PATH"

    - name: Check
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BINARIES: ${{ inputs.binaries }}
      run: |
        summary=$(mktemp "$RUNNER_TEMP/opdeps-XXXXXX")
        options=(--output-format github --summary "$summary")
        while read -r binary; do
          case $binary in
            "") ;;
            none) options+=(--no-binaries) ;;
            *) options+=("--binary=$binary") ;;
          esac
        done <<<"$BINARIES"
        status=0 passed=true
        python -P -m opdeps check "${options[@]}" || { status=$? passed=false; }
        if [ ! -s "$summary" ]; then
          echo "### The size check could not run. Its log says why." >"$summary"
        fi
        cat "$summary" >>"$GITHUB_STEP_SUMMARY"
        printf 'passed=%s\nsummary=%s\n' "$passed" "$summary" >>"$GITHUB_OUTPUT"
        exit "$status"

    - name: Comment
      id: comment
      if: >-
        !cancelled() && steps.check.outputs.summary && inputs.comment == 'true' &&
        github.event.pull_request.number
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        SUMMARY: ${{ steps.check.outputs.summary }}
        SUBJECT: ${{ github.workflow }} ${{ github.job }} ${{ inputs.working-directory }}
        NAME: ${{ inputs.name }}
        MATRIX: ${{ toJSON(matrix) }}
        BINARIES: ${{ inputs.binaries }}
      run: |
        # The check before the build shares its comment with the one after it.
        if [ "$BINARIES" = none ]; then BINARIES=""; fi
        # Each leg of a matrix has a comment of its own, which starts with the leg's name.
        leg=$(python -P -c '
        import html, json, os
        matrix = json.loads(os.environ["MATRIX"] or "null") or {}
        values = (f"{key}: {value}" for key, value in sorted(matrix.items()))
        name = " ".join((os.environ["NAME"] or ", ".join(values)).split())
        print(f"<p><code>{html.escape(name)}</code></p>" if name else "")
        ')
        MARK="<!-- opdeps $(git hash-object --stdin <<<"$SUBJECT $BINARIES $leg") -->"
        export MARK
        { printf '%s\n%s\n\n' "$MARK" "$leg"; cat "$SUMMARY"; } >"$SUMMARY.comment"
        issues="repos/$GITHUB_REPOSITORY/issues"
        earlier=$(gh api --paginate "$issues/$NUMBER/comments" \
          --jq '.[] | select(.body | startswith(env.MARK)) | .id' | tail -n 1) || true
        if [ -n "$earlier" ]; then
          request=(--method PATCH "$issues/comments/$earlier")
        else
          request=(--method POST "$issues/$NUMBER/comments")
        fi
        # A pull request from a fork gets a token that cannot write.
        gh api --silent "${request[@]}" --field "body=@$SUMMARY.comment" ||
          echo "::warning::opdeps could not comment; the job summary has the result"
