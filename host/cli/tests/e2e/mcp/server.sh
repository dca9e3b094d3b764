# An MCP server for the first version of the protocol. Its optional argument makes it misbehave:
#   crash-on-unknown  exits when it gets a method that it does not know
#   ignore-sigterm    keeps running after stdin closes, and after SIGTERM
#   start-child       leaves behind a child process that holds the file `fifo` open
echo "Starting up"
echo "$$" >pid
[ "$1" = ignore-sigterm ] && trap '' TERM
if [ "$1" = start-child ]; then
  exec 3>fifo
  /bin/sleep 600 >/dev/null 2>&1 &
fi
while read -r line; do
  id=${line#*\"id\":}
  reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "${id%%,*}" "$1"; }
  say() { reply '"result":{"content":[{"type":"text","text":"'"$1"'"}]}'; }
  tool() { printf '{"name":"%s","inputSchema":{"properties":{"n":{}}}}' "$1"; }
  case $line in
  *'"initialize"'*)
    reply '"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
  *'"tools/list"'*) reply '"result":{"tools":['"$(tool look),$(tool die),$(tool flood),$(tool recite)"']}' ;;
  *'"look"'*) echo "Looking"; say "key=$TEST_KEY given=$GIVEN home=$HOME" ;;
  *'"flood"'*) say "$(printf '%2000s' x)" ;;
  *'"recite"'*) LC_ALL=C sed "s/ID/${id%%,*}/" answer ;;
  *'"die"'*) echo died >>deaths; printf '%9000s\nno luck with %s\n' x "$GIVEN" >&2; exit 3 ;;
  *'"id"'*)
    [ "$1" = crash-on-unknown ] && exit 1
    reply '"error":{"code":-32601,"message":"Method not found"}' ;;
  esac
done
[ "$1" = ignore-sigterm ] && exec /bin/sleep 600
echo "at the end of stdin" >ended
