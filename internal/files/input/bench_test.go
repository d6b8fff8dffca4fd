package input

import (
	"fmt"
	"strings"
	"testing"
)

func tenThousandClusters() (documents, items []string) {
	const cluster = `apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: cluster-%06d
  namespace: team
spec:
  workloadIdentity:
    provider: AWS
    endpoint: https://cluster-%06[1]d.example.com
    aws: {clusterName: cluster-%06[1]d, region: eu-west-1}
`
	for i := range 10_000 {
		documents = append(documents, fmt.Sprintf(cluster, i))
		items = append(items, item(documents[i]))
	}
	return documents, items
}

func BenchmarkTenThousandClusters(b *testing.B) {
	documents, items := tenThousandClusters()
	stream := strings.Join(documents, "---\n")
	objects, _ := Stream("fleet", strings.NewReader(stream), Options{})
	for name, text := range map[string]string{"stream": stream, "list": listHead + strings.Join(items, ""), "JSON": asJSON(objects)} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if objects, _ := Stream("fleet", strings.NewReader(text), Options{}); len(objects) != len(documents) {
					b.Fatalf("read %d objects", len(objects))
				}
			}
		})
	}
}
