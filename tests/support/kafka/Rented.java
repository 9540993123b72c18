import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.metadata.authorizer.StandardAuthorizer;
import org.apache.kafka.server.authorizer.Action;
import org.apache.kafka.server.authorizer.AuthorizableRequestContext;
import org.apache.kafka.server.authorizer.AuthorizationResult;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Plugins that make an Apache Kafka broker as strict as a rented one. */
public final class Rented {
    /** Refuses segment.bytes, unlimited retention for "capped" topics, and new ones that are not the owner's. */
    public static final class TopicPolicy implements CreateTopicPolicy {
        @Override
        public void validate(RequestMetadata topic) {
            if (topic.configs().containsKey("segment.bytes") && !topic.topic().startsWith("__")) {
                throw new PolicyViolationException("segment.bytes is not yours to set");
            }
            if (topic.topic().startsWith("capped") && "-1".equals(topic.configs().get("retention.ms"))) {
                throw new PolicyViolationException("this plan keeps records for a week at most");
            }
            if (topic.topic().matches("unasked.(questions|answers)") && !topic.configs().containsKey("flush.ms")) {
                throw new PolicyViolationException("only the owner adds topics");
            }
        }

        @Override
        public void configure(Map<String, ?> settings) {}

        @Override
        public void close() {}
    }

    /** Reports no rights, and refuses a request while there is a file named like "DELETE_RECORDS topic". */
    public static final class Rights extends StandardAuthorizer {
        private Path refusals;

        @Override
        public void configure(Map<String, ?> settings) {
            super.configure(settings);
            refusals = Path.of((String) settings.get("rented.refusals"));
        }

        @Override
        public List<AuthorizationResult> authorize(AuthorizableRequestContext request, List<Action> actions) {
            ApiKeys api = ApiKeys.forId(request.requestType());
            return actions.stream()
                    .map(action -> refuses(api, action) ? AuthorizationResult.DENIED : AuthorizationResult.ALLOWED)
                    .toList();
        }

        private boolean refuses(ApiKeys api, Action action) {
            boolean isForReport = !action.logIfAllowed() && !action.logIfDenied()
                    && (api == ApiKeys.METADATA || api == ApiKeys.DESCRIBE_GROUPS);
            return isForReport || Files.exists(refusals.resolve(api + " " + action.resourcePattern().name()));
        }
    }

    /** Takes MSK's tokens: URLs of the action Connect, signed with AWS Signature Version 4 under one key. */
    public static final class IamTokens implements AuthenticateCallbackHandler {
        private static final String SECRET = "test-secret";
        private static final String HOST = "kafka.eu-west-1.amazonaws.com";

        private record Token(String value, String principalName, long lifetimeMs, Long startTimeMs, Set<String> scope)
                implements OAuthBearerToken {}

        @Override
        public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
            if (!(callbacks[0] instanceof OAuthBearerValidatorCallback check)) {
                throw new UnsupportedCallbackException(callbacks[0]);
            }
            if (isSigned(check.tokenValue())) {
                check.token(new Token(check.tokenValue(), "iam", Long.MAX_VALUE / 2_000_000, null, Set.of()));
            } else {
                check.error("invalid_token", null, null);
            }
        }

        private static boolean isSigned(String token) {
            try {
                URI url = URI.create(new String(Base64.getUrlDecoder().decode(token), UTF_8));
                Map<String, String> query = new TreeMap<>();
                for (String parameter : url.getRawQuery().split("&")) {
                    query.put(parameter.split("=")[0], parameter.split("=")[1]);
                }
                query.remove("User-Agent");
                String signature = query.remove("X-Amz-Signature");
                String scope = URLDecoder.decode(query.get("X-Amz-Credential"), UTF_8).split("/", 2)[1];
                return url.getHost().equals(HOST)
                        && query.get("Action").equals("kafka-cluster%3AConnect")
                        && scope.endsWith("/eu-west-1/kafka-cluster/aws4_request")
                        && sign(query, scope).equals(signature);
            } catch (GeneralSecurityException | RuntimeException malformed) {
                return false;
            }
        }

        private static String sign(Map<String, String> query, String scope) throws GeneralSecurityException {
            String parameters = query.entrySet().stream().map(Object::toString).collect(Collectors.joining("&"));
            String request = String.join("\n", "GET", "/", parameters, "host:" + HOST, "", "host", sha256(""));
            byte[] key = ("AWS4" + SECRET).getBytes(UTF_8);
            for (String part : scope.split("/")) {
                key = hmac(key, part);
            }
            String signed = String.join("\n", "AWS4-HMAC-SHA256", query.get("X-Amz-Date"), scope, sha256(request));
            return HexFormat.of().formatHex(hmac(key, signed));
        }

        private static String sha256(String text) throws GeneralSecurityException {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
        }

        private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(key, "HmacSHA256"));
            return mac.doFinal(text.getBytes(UTF_8));
        }

        @Override
        public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> jaas) {}

        @Override
        public void close() {}
    }
}
