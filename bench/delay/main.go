// Delay is a proxy that adds latency to each HTTP/1.1 request, as the distance to S3 does.
//
// It shares the cores with what is measured, so it parses nothing: a request starts when a client speaks after the server has.
package main

import (
	"flag"
	"log"
	"net"
	"sync/atomic"
	"time"
)

func main() {
	from := flag.String("from", "127.0.0.1:9001", "the address to listen on")
	to := flag.String("to", "127.0.0.1:9000", "the server's address")
	delay := flag.Duration("by", 30*time.Millisecond, "the delay")
	flag.Parse()
	listener, err := net.Listen("tcp", *from)
	for err == nil {
		var client net.Conn
		if client, err = listener.Accept(); err == nil {
			go relay(client, *to, *delay)
		}
	}
	log.Fatal(err)
}

func relay(client net.Conn, address string, delay time.Duration) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		log.Print(err)
		return
	}
	var asking atomic.Bool
	go func() {
		defer server.Close()
		forward(server, client, func() {
			if !asking.Swap(true) {
				time.Sleep(delay)
			}
		})
	}()
	forward(client, server, func() { asking.Store(false) })
}

// forward calls spoke before it passes on each burst of bytes.
func forward(to, from net.Conn, spoke func()) {
	buffer := make([]byte, 256<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		spoke()
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
