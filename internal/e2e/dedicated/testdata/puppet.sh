# A server that does nothing: it leaves its variables in a folder, and the test makes its calls.
# Usage: sh puppet.sh FOLDER PORT
{ env; echo "PUPPET_PID=$$"; echo "PUPPET_PORT=$2"; } >"$1/$$.tmp"
mv "$1/$$.tmp" "$1/$$.env"
echo "my token is $BATTLE_API_TOKEN"
exec sleep 900
