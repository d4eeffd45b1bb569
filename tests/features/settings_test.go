package features

import (
	"testing"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

var ownTarget = with(set("healthcheck-protocol", "https"), set("healthcheck-port", "10254"), set("healthcheck-path", "/ready"))

func TestHealthChecksHaveTheirDefaultsAndFollowAnnotations(t *testing.T) {
	if testing.Short() {
		t.Skip("a long sweep")
	}
	t.Parallel()
	type row struct {
		shared       bool
		options      world.Option
		classic, nlb string
	}
	numbers := with(set("healthcheck-interval", "20"), set("healthcheck-timeout", "7"), set("healthcheck-healthy-threshold", "4"), set("healthcheck-unhealthy-threshold", "5"))
	rows := map[string]row{
		"Cluster":               {false, with(), "TCP:30001 10 5 2 6", "TCP:traffic-port 30 10 3 3"},
		"Local":                 {false, world.Local, "HTTP:30002/healthz 10 5 2 6", "HTTP:30002/healthz 10 6 2 2"},
		"TLS backend":           {false, set("backend-protocol", "ssl"), "SSL:30001 10 5 2 6", "TCP:traffic-port 30 10 3 3"},
		"HTTP":                  {false, set("healthcheck-protocol", "HTTP"), "HTTP:30001/ 10 5 2 6", "HTTP:traffic-port/ 30 6 3 3"},
		"a path without HTTP":   {false, set("healthcheck-path", "/ready"), "TCP:30001 10 5 2 6", "TCP:traffic-port 30 10 3 3"},
		"own target":            {false, ownTarget, "HTTPS:10254/ready 10 5 2 6", "HTTPS:10254/ready 30 10 3 3"},
		"numbers":               {false, numbers, "TCP:30001 20 7 4 5", "TCP:traffic-port 20 7 4 5"},
		"one threshold":         {false, set("healthcheck-unhealthy-threshold", "9"), "TCP:30001 10 5 2 9", "TCP:traffic-port 30 10 3 9"},
		"the shortest interval": {false, set("healthcheck-interval", "5"), "TCP:30001 5 4 2 6", "TCP:traffic-port 5 5 3 3"},
		"Local on traffic-port": {false, with(world.Local, set("healthcheck-port", "traffic-port")), "HTTP:30001/healthz 10 5 2 6", "HTTP:traffic-port/healthz 10 6 2 2"},
		"shared":                {true, with(), "HTTP:10256/healthz 10 5 2 6", "HTTP:10256/healthz 30 6 3 3"},
		"shared, Local":         {true, world.Local, "HTTP:30002/healthz 10 5 2 6", "HTTP:30002/healthz 10 6 2 2"},
		"shared, own target":    {true, ownTarget, "HTTPS:10254/ready 10 5 2 6", "HTTP:10256/healthz 30 6 3 3"},
	}
	for name, gate := range gates {
		t.Run(name, func(t *testing.T) {
			world.Each(t, rows, func(w *world.World, r row) {
				w.Config.SharedHealthProbe = r.shared
				serve(w, gate(w), officeOnly)
				was := health(w)
				w.KeepServing("web", world.InOffice)
				requireNoCall(w, func() {
					w.Edit("web", r.options)
					require.Equal(w.T, map[awssim.Kind]string{awssim.Classic: r.classic, awssim.Network: r.nlb}[w.Balancer("web").Kind], health(w))
					change(w, func(s *v1.Service) { s.Annotations, s.Spec.ExternalTrafficPolicy = nil, "" }, gate(w))
				}, "CreateTargetGroup", "DeleteTargetGroup")
				require.Equal(w.T, was, health(w))
			})
		})
	}
}

func TestHandSetTimeoutGivesWayToAShorterInterval(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		serve(w, world.NLB)
		_, err := networkAPI(w).ModifyTargetGroup(ctx, &elbv2.ModifyTargetGroupInput{TargetGroupArn: new(targetGroup(w, 443).ARN), HealthCheckTimeoutSeconds: new(int32(25))})
		require.NoError(w.T, err)
		change(w, set("healthcheck-interval", "10"))
		require.Equal(w.T, "TCP:traffic-port 10 10 3 3", health(w))
	})
}

func TestClassicAttributesFollowTheirAnnotations(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		serve(w)
		defaults := map[string]string{
			"CrossZoneLoadBalancing.Enabled": "false", "AccessLog.Enabled": "false", "ConnectionDraining.Enabled": "false", "ConnectionSettings.IdleTimeout": "60",
		}
		require.Subset(w.T, w.Balancer("web").Attributes, defaults)

		change(w, set("cross-zone-load-balancing-enabled", "True"), set("connection-idle-timeout", "4000"),
			set("connection-draining-enabled", "1"), set("connection-draining-timeout", "30"), set("access-log-enabled", "t"),
			set("access-log-s3-bucket-name", "logs"), set("access-log-s3-bucket-prefix", "web/a"), set("access-log-emit-interval", "5"))
		require.Subset(w.T, w.Balancer("web").Attributes, map[string]string{
			"CrossZoneLoadBalancing.Enabled": "true", "ConnectionSettings.IdleTimeout": "4000", "ConnectionDraining.Enabled": "true", "ConnectionDraining.Timeout": "30",
			"AccessLog.Enabled": "true", "AccessLog.S3BucketName": "logs", "AccessLog.S3BucketPrefix": "web/a", "AccessLog.EmitInterval": "5",
		})

		change(w, set("access-log-s3-bucket-name", "audit"), unset("access-log-s3-bucket-prefix"), unset("connection-draining-timeout"))
		require.Subset(w.T, w.Balancer("web").Attributes, map[string]string{
			"AccessLog.Enabled": "true", "AccessLog.S3BucketName": "audit", "AccessLog.S3BucketPrefix": "", "ConnectionDraining.Timeout": "300",
		})

		change(w, func(s *v1.Service) { s.Annotations = nil })
		require.Subset(w.T, w.Balancer("web").Attributes, defaults)
	})
}

func TestAnyNLBOrTargetGroupAttributeCanBeSetAndDropped(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		serve(w, world.NLB)
		balancerWas, groupWas := w.Balancer("web").Attributes, targetGroup(w, 443).Attributes

		change(w, set("cross-zone-load-balancing-enabled", "true"), set("attributes", "dns_record.client_routing_policy=availability_zone_affinity"),
			set("target-group-attributes", "proxy_protocol_v2.enabled=true,\nderegistration_delay.timeout_seconds = 30, preserve_client_ip.enabled=false,"))
		change(w, world.Ports(443, 80))
		require.Subset(w.T, w.Balancer("web").Attributes, map[string]string{
			"load_balancing.cross_zone.enabled": "true", "dns_record.client_routing_policy": "availability_zone_affinity",
		})
		for _, port := range []int32{80, 443} {
			require.Subset(w.T, targetGroup(w, port).Attributes, map[string]string{
				"proxy_protocol_v2.enabled": "true", "deregistration_delay.timeout_seconds": "30", "preserve_client_ip.enabled": "false",
			})
		}

		change(w, unset("cross-zone-load-balancing-enabled"), unset("attributes"), unset("target-group-attributes"))
		require.Equal(w.T, balancerWas, w.Balancer("web").Attributes)
		require.Equal(w.T, groupWas, targetGroup(w, 80).Attributes)
		require.Equal(w.T, groupWas, targetGroup(w, 443).Attributes)
	})
}

func TestNLBAccessLogsAreWrittenOnlyWhileOn(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		serve(w, world.NLB, set("access-log-s3-bucket-name", "logs"), set("access-log-s3-bucket-prefix", "web"))
		require.Empty(w.T, w.Balancer("web").Attributes["access_logs.s3.bucket"])
		change(w, set("access-log-enabled", "true"))
		require.Subset(w.T, w.Balancer("web").Attributes, map[string]string{"access_logs.s3.enabled": "true", "access_logs.s3.bucket": "logs", "access_logs.s3.prefix": "web"})
		change(w, set("access-log-enabled", "false"))
		require.Equal(w.T, "false", w.Balancer("web").Attributes["access_logs.s3.enabled"])
	})
}

func TestDeletionProtectionIsHonouredAndExplained(t *testing.T) {
	t.Parallel()
	world.Each(t, map[string]func(*world.World){
		"by annotation": func(w *world.World) { w.Edit("web", set("attributes", "deletion_protection.enabled=true")) },
		"by hand": func(w *world.World) {
			_, err := networkAPI(w).ModifyLoadBalancerAttributes(ctx, &elbv2.ModifyLoadBalancerAttributesInput{
				LoadBalancerArn: new(w.Balancer("web").ARN),
				Attributes:      []elbv2types.LoadBalancerAttribute{{Key: new("deletion_protection.enabled"), Value: new("true")}},
			})
			require.NoError(w.T, err)
		},
	}, func(w *world.World, protect func(*world.World)) {
		before := w.Sim.Inventory()
		serve(w, world.NLB, set("sync-policy", "strict"))
		protect(w)
		w.Resync()
		stop := w.KeepServing("web", world.Stranger)
		w.Delete("web")
		w.Resync()
		w.RequireWarning("web", "deletion protection", "deletion_protection.enabled=false")
		joined := w.AddNode()
		w.Resync()
		require.Contains(w.T, targets(w), joined.ID, "it still serves, so it follows the Nodes")
		stop()

		w.Edit("web", set("attributes", "deletion_protection.enabled=false"))
		require.Nil(w.T, w.Service("web"))
		require.Equal(w.T, before, w.Sim.Inventory())
	})
}

// taggedParts returns the tags of the load balancer, its own group and, on an NLB, its listener and target group.
func taggedParts(w *world.World) []awssim.Tags {
	parts := []awssim.Tags{w.Balancer("web").Tags, w.OwnGroup("web").Tags}
	if w.Balancer("web").Kind == awssim.Network {
		parts = append(parts, listener(w, 443).Tags, targetGroup(w, 443).Tags)
	}
	return parts
}

func TestAdditionalTagsFollowTheAnnotationOnEveryPart(t *testing.T) {
	t.Parallel()
	world.Each(t, kinds, func(w *world.World, kind world.Option) {
		serve(w, kind, set("additional-resource-tags", "team=a, team=web,empty=,bare,old=1"))
		for _, tags := range taggedParts(w) {
			require.Subset(w.T, tags, awssim.Tags{"team": "web", "empty": "", "bare": "", "old": "1"})
		}
		change(w, set("additional-resource-tags", "team=shop,new=Zürich 2"))
		for _, tags := range taggedParts(w) {
			require.Subset(w.T, tags, awssim.Tags{"team": "shop", "new": "Zürich 2"})
			require.NotContains(w.T, tags, "old")
		}
	})
}

func TestNamesAndTagsAreThoseOfKubernetesCloudProviderAWS(t *testing.T) {
	t.Parallel()
	world.Each(t, kinds, func(w *world.World, kind world.Option) {
		serve(w, kind)
		service := w.Service("web")
		sim := awssim.New()
		cloudprovideraws.Controller{T: w.T, Sim: sim, Cluster: sim.AddKopsCluster(world.ClusterID), ManagedNLBGroups: true}.Provision(service)

		theirs, ours := sim.Balancers()[0], w.Balancer("web")
		require.Equal(w.T, theirs.Name, ours.Name)
		require.Subset(w.T, ours.Tags, theirs.Tags)
		group, _ := sim.Group(theirs.Groups[0])
		own := w.OwnGroup("web")
		require.Equal(w.T, []string{group.Name, group.Description}, []string{own.Name, own.Description})
		require.Subset(w.T, own.Tags, group.Tags)
		for _, their := range sim.TargetGroups() {
			require.Equal(w.T, their.Name, targetGroup(w, 443).Name)
			require.Subset(w.T, targetGroup(w, 443).Tags, their.Tags)
			require.Subset(w.T, listener(w, 443).Tags, theirs.Listeners[0].Tags)
		}
	})
}

func TestServicesOfOtherControllersAreLeftAlone(t *testing.T) {
	t.Parallel()
	world.Each(t, map[string]world.Option{
		"external": set("type", "external"), "nlb-ip": set("type", "nlb-ip"),
		"a class": func(s *v1.Service) { s.Spec.LoadBalancerClass = new("service.k8s.aws/nlb") },
	}, func(w *world.World, elsewhere world.Option) {
		start(w)
		w.RequireNoWrite(func() {
			w.Create("web", elsewhere, set("healthcheck-interval", "often"))
			w.AddNode()
			w.Resync()
			require.Empty(w.T, w.Service("web").Status)
			w.Delete("web")
		})
		require.Nil(w.T, w.Service("web"))
		require.Empty(w.T, w.Events("web"))
	})
}

func TestBalancerHandedToAnotherControllerKeepsServingAfterDeletion(t *testing.T) {
	t.Parallel()
	world.Each(t, gates, func(w *world.World, s strategy) {
		serve(w, s(w))
		w.KeepServing("web", world.Stranger)
		w.Edit("web", set("type", "external"))
		w.Delete("web")
		w.Resync()
		w.Start()
		w.Resync()
		require.Nil(w.T, w.Service("web"))
	})
}
