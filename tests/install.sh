#!/usr/bin/env bash
# Install carom from its wheel, and from git, each into a clean environment outside the checkout,
# and run the command there.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
cd "$work"

# A build writes into its source, where other tests may be running.
mkdir source
git -C "$root" ls-files -z | tar -C "$root" --null -T - -c | tar -C source -x
"$root/.venv/bin/python" -m build --outdir dist source > build.log 2>&1 || { cat build.log; exit 1; }
for source in dist/*.whl "git+file://$root"; do
    rm -rf environment
    "${PYTHON:-python3}" -m venv environment
    environment/bin/pip install --quiet --disable-pip-version-check -c "$root/constraints.txt" "$source"
    environment/bin/carom demo --objects 20 --frames 5 | grep "frames a second"
    environment/bin/python "$root/examples/assembly.py"
    status=0
    environment/bin/carom check gearbox.* --export report.html > report.txt || status=$?
    grep -c webgl2 report.html
    grep -m 1 overlap report.txt
    test "$status" -eq 1
    echo "installed from $source"
done
