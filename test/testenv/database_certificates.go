package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// OtherAuthority returns the file of a certificate that has signed no running server's.
func OtherAuthority(t testing.TB) string {
	t.Helper()
	return certify(t, serverFolder(t))
}

// certify writes server.crt and server.key, for 127.0.0.1 alone, and returns the file of the authority that signed.
func certify(t testing.TB, folder string) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(name, kind string, der []byte) {
		writeServerFile(t, folder+"/"+name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	authority := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	var signer *ecdsa.PrivateKey
	issue := func(name string, c *x509.Certificate) *ecdsa.PrivateKey {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		check(err)
		if c == authority {
			signer = key
		}
		c.Subject = pkix.Name{CommonName: name + " " + rand.Text()}
		c.NotBefore, c.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, c, authority, key.Public(), signer)
		check(err)
		write(name+".crt", "CERTIFICATE", der)
		return key
	}
	issue("authority", authority)
	key, err := x509.MarshalPKCS8PrivateKey(issue("server", &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}}))
	check(err)
	write("server.key", "PRIVATE KEY", key)
	return folder + "/authority.crt"
}
