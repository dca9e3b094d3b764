//go:build wasip1

package http

// FolkmootRoundTrip sends a request through wasi:http. The SDK sets it.
var FolkmootRoundTrip func(*Request) (*Response, error)

// RoundTrip implements [RoundTripper]. A plugin has no sockets, so the host makes the connection,
// and the transport's own settings have no effect.
func (*Transport) RoundTrip(request *Request) (*Response, error) {
	return FolkmootRoundTrip(request)
}
