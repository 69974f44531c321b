//go:build kubernetes

package kubernetes

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
)

// addSidecar uses the image that cluster.sh makes for every pod's sandbox. It waits for SIGTERM.
const addSidecar = `[{"op": "add", "path": "/spec/containers/0", "value": {
	"name": "proxy", "image": "localhost/pause:e2e", "imagePullPolicy": "Never",
	"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}}]`

const sidecarWebhook = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: sidecar.test.example
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: "https://%[2]s/", caBundle: %[3]s}
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    objectSelector: {matchLabels: {app.kubernetes.io/component: task}}
`

// injectSidecars does to the namespace's task pods what a service mesh would.
func (n *namespace) injectSidecars() {
	host := need(n.t, "TENON_TEST_HOST")
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		n.t.Fatal(err)
	}
	subject := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(host)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, subject, subject, key.Public(), key)
	if err != nil {
		n.t.Fatal(err)
	}
	listener, err := tls.Listen("tcp", net.JoinHostPort(host, "0"), &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
	})
	if err != nil {
		n.t.Fatal(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = &admissionv1.AdmissionResponse{
				UID: review.Request.UID, Allowed: true, Patch: []byte(addSidecar),
				PatchType: new(admissionv1.PatchTypeJSONPatch),
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(review) // The API server would tell of it.
		}
	})}
	go func() { _ = server.Serve(listener) }() // it ends by being closed
	n.t.Cleanup(func() { _ = server.Close() })

	bundle := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	n.pipe(fmt.Sprintf(sidecarWebhook, n.name, listener.Addr(), bundle), "create", "--filename=-")
	n.t.Cleanup(func() { n.kubectl("delete", "mutatingwebhookconfiguration", n.name) })
}

func testSidecar(n *namespace) {
	n.injectSidecars()
	n.apply("query=SELECT count(*) FROM orders", "resources.parallelism=2")
	n.awaitJob("orders", "complete")
	n.wantRows([]string{fmt.Sprintln(orders)})
	n.wantLog("full of pods that don't end", "its container proxy runs on")
	n.awaitAllEnded()
	if strings.Contains(n.driverLog(), "backup") {
		n.t.Errorf("a task that had committed got a backup\n%s", n.driverLog())
	}
}
