#!/bin/sh
# Generates protobuf code and docs/configuration.md, and compiles TypeScript. Run it through make.
#
#   generate.sh write   brings the generated files up to date
#   generate.sh check   lists those that are not, and fails; changes nothing
#
# Both generate code from scratch in a copy of the tree, so that uncommitted work
# counts and a file whose source has gone is noticed.
set -eu
cd "$(dirname "$0")/.."

mode=${1:-}
if [ "$mode" != write ] && [ "$mode" != check ]; then
	echo "usage: $0 write|check" >&2
	exit 2
fi

# Prints the files of the current tree that match find's arguments.
files() {
	find . \( -name node_modules -o -path './.*' -o -path ./bin -o -path ./dist \) -prune -o -type f "$@" -print
}

# The starter and the card game have theirs from `muster gen`, as any game does.
generated() {
	files ! -path './internal/scaffold/starter/*' ! -path './examples/cards/*' \( -name '*.pb.go' -o \( -path '*/dist/*' -o -path '*/public/js/*' \) \( -name '*.js' -o -name '*.d.ts' -o -name '*.map' \) \)
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
fresh=$work/tree
mkdir "$fresh"

generated >"$work/old"
files ! -name '*.tsbuildinfo' | grep -vxFf "$work/old" | tar -cf - -T - | tar -xf - -C "$fresh"
ln -s "$PWD/node_modules" "$fresh/node_modules"
(cd "$fresh" && buf generate && tsc --build && generated >"$work/new")

status=0

# Makes a file like its fresh copy, or says why it is not.
settle() {
	file=$1
	cmp -s "$file" "$fresh/$file" && return
	if [ "$mode" = check ]; then
		problem="is out of date"
		[ -e "$file" ] || problem="is missing"
		[ -e "$fresh/$file" ] || problem="has no source"
		echo "$file $problem: run make generate" >&2
		status=1
	elif [ -e "$fresh/$file" ]; then
		mkdir -p "$(dirname "$file")"
		cp "$fresh/$file" "$file"
		echo "wrote $file"
	else
		rm "$file"
		echo "removed $file"
	fi
}

sort -u "$work/old" "$work/new" >"$work/all"
while read -r file; do
	settle "$file"
done <"$work/all"

# The page comes last and from the tree itself: its generator compiles the nodes,
# which may need the code above, and Go's cache would not serve a copy.
go run ./tools/configdoc >"$fresh/docs/configuration.md"
settle docs/configuration.md
exit $status
