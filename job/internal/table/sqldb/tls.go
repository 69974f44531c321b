package sqldb

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

func isBadCertificate(err error) bool {
	_, failed := errors.AsType[*tls.CertificateVerificationError](err)
	return failed || certificateAdvice(err, "") != ""
}

// certificateAdvice takes the name of the URL's parameter for a file of authorities.
func certificateAdvice(err error, parameter string) string {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "set the URL's " + parameter + " to the file of the authority that signed the server's certificate"
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "give the URL a host that the server's certificate names"
	}
	return ""
}

// trusting verifies a server by the authorities in a file.
func trusting(path string) (*tls.Config, error) {
	certificates, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s has no certificate in PEM form", path)
	}
	return config, nil
}
